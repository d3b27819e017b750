"""Objects that are known by colour alone: region growing, and patches assembled into objects."""
