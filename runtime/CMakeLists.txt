pipit_layer(runtime USES schema)
