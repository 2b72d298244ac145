pipit_layer(schema LINKS pipit_xxhash_headers)
