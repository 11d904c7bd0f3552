"""Message content, obstacles, tables, drawing, video and the review page."""
