"""What a detection becomes: tables, timelines, chapters, pictures, a page and clips."""
