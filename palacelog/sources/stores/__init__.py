"""Reading other memory tools' stores."""
