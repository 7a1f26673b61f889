"""From a chip's measured shots to its errors, and to the settings that make up for them."""
