find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
pipit_layer(schema)
target_include_directories(pipit_schema SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
