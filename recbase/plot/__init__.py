"""What the plots of both packages share."""
