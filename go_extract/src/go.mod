module goextract

go 1.24
