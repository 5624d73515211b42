use super::prelude::*;

functions! {
    /// Opens a file. Each save adds its records whole or not at all. Unless append is true, the first that
    /// succeeds replaces what the file held.
    fn dynetCreateTextFileSaver(filename: FileName, append: bool) -> newobj: New<Saver> =
        Arc::new(compat::Saver::open(filename, append)?.into());

    /// Deletes the saver. Its saves are in the file already.
    fn dynetDeleteTextFileSaver(saver: Deleted<Saver>) = ();

    /// Saves all parameters and then all tables. A key starts with a slash, and replaces the collection's name
    /// at the front of theirs.
    fn dynetSaveParameterCollection(saver: Mut<Saver>, model: Const<Collection>, key: Name) =
        saver.lock().save_collection(&model.inner, key)?;

    /// Saves one parameter. A key replaces its whole name.
    fn dynetSaveParameter(saver: Mut<Saver>, param: Const<Dense>, key: Name) = saver.lock().save(param.get(), key)?;

    /// Saves one table. A key replaces its whole name.
    fn dynetSaveLookupParameter(saver: Mut<Saver>, param: Const<Lookup>, key: Name) =
        saver.lock().save(param.get(), key)?;

    /// Remembers a file's name. Each later call opens the file anew.
    fn dynetCreateTextFileLoader(filename: FileName) -> newobj: New<Loader> = Arc::new(filename.into());

    /// Deletes the loader.
    fn dynetDeleteTextFileLoader(loader: Deleted<Loader>) = ();

    /// Fills a collection from the records under a key, or from all. Parameters, and likewise tables, are matched
    /// by position and not by name; their counts and shapes must agree.
    fn dynetPopulateParameterCollection(loader: Mut<Loader>, model: Mut<Collection>, key: Name) =
        model.inner.populate(&loader, key)?;

    /// Fills a parameter from the first one in the file that is named key.
    fn dynetPopulateParameter(loader: Mut<Loader>, param: Mut<Dense>, key: Name) = param.get().populate(&loader, key)?;

    /// Fills a table from the first one in the file that is named key.
    fn dynetPopulateLookupParameter(loader: Mut<Loader>, param: Mut<Lookup>, key: Name) =
        param.get().populate(&loader, key)?;

    /// Adds the file's first parameter that is named key to a collection, under that name.
    fn dynetLoadParameterFromParameterCollection(loader: Mut<Loader>, model: Mut<Collection>, key: Name)
        -> param: New<Dense> = model.parameter(model.inner.load(&loader, key, false)?);

    /// Adds the file's first table that is named key to a collection, under that name.
    fn dynetLoadLookupParameterFromParameterCollection(loader: Mut<Loader>, model: Mut<Collection>, key: Name)
        -> param: New<Lookup> = model.parameter(model.inner.load(&loader, key, true)?);
}
