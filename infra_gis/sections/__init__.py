"""The stage that turns a Sheet into Sections."""
