# Your own frames, images and mesh. See docs/own-method.md.
kind: file
name: file
path: ???  # an .npz or .mat file, laid out as `eitrbf dataset` writes it
