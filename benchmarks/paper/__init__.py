"""The experiment of the Ward paper (Jovanović et al., ICLR 2025). See docs/reproducing.md."""
