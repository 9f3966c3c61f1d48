"""From documents to a plan. Nothing here looks at a draw that is still to be scored."""
