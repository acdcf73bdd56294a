add_folder(sim . PUBLIC runtime)
