"""Builds a bundle for a GPU host (`build`), and runs it there (`commands`)."""
