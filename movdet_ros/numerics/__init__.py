"""Small matrices, quantiles and rigid transforms, without thread pools."""
