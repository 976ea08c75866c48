"""Input and output formats for particular files and stores."""
