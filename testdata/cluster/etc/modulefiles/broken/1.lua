whatis("Is listed, and refuses to load")
if mode() == "load" then LmodError("The licence server does not answer") end
