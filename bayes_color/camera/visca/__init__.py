"""Sony's VISCA protocol: packets, the client that exchanges them, and a camera's controls."""
