"""PointPaveSeg, the network that labels each point of a road as intact, crack or pothole."""
