"""A Raster to what is wrong on it: `plan` what to look for, `tiles` to look, and `findings` to join and measure."""
