"""A figure's data as a picture with labels."""
