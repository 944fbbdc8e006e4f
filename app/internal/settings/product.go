package settings

import "nbferry/assets"

// Product is the name, id and version that this program was built with. It is here for the parts that do not see assets.
func Product() assets.Details { return assets.Product().Details }
