"""The likeliest sources and rotation, among circuits whose correlations are exact."""
