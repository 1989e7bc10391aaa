"""Work over any number of videos: listing them, the one runner, and the jobs that it is handed."""
