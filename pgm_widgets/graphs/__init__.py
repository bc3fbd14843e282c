"""Graph theory: separation, moralising, triangulation and clique trees."""
