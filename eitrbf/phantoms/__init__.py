"""What is inside the body: random objects, and their images on a mesh."""
