pipit_layer(training USES schema runtime)
