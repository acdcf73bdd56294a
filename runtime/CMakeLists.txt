add_folder(runtime . PUBLIC ir)
