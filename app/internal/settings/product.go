package settings

import "nbferry/assets"

// Product is the name, id and version that this program was built with.
func Product() assets.Details { return assets.Product().Details }
