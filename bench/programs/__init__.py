"""Jobs in other people's libraries, unchanged, without and with `tensift.patch()`."""
