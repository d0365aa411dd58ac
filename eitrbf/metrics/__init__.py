"""From images, their truths and a mesh to scores."""
