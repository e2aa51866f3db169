"""Costa's digit task: estimate the Karhunen-Loeve coefficients from the raw raster."""
