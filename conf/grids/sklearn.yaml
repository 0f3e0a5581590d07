# Nothing suits every classifier. In a grid of your own, list values of `params`.
{}
