"""Training on regions, from cached features, as the paper does."""
