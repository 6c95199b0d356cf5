"""The compiled engine. Nothing here is public; `fastnn.MLP` and its siblings are its faces."""
