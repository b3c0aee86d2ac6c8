"""Frames to Scan: poses along a drive, then heights and colours on a ground grid."""
