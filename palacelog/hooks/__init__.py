"""`palacelog-hook`, an adapter for each host, and the installer."""
