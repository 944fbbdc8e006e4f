package settings

// Merge returns ours with what theirs has changed, where both were made from base. Where both changed one thing in
// different ways, ours is kept, and clashes names it: as one of Fields, or as "cluster".
func Merge(base, ours, theirs Profile) (merged Profile, clashes []string) {
	merged = ours
	switch {
	case sameName(ours.Cluster, base.Cluster):
		merged.Cluster = theirs.Cluster
	case !sameName(theirs.Cluster, base.Cluster) && !sameName(theirs.Cluster, ours.Cluster):
		clashes = append(clashes, "cluster")
	}
	ourChange, theirChange := Between(base.Request, ours.Request), Between(base.Request, theirs.Request)
	for _, field := range Fields {
		theirText, theyChanged := theirChange[field.Name]
		ourText, weChanged := ourChange[field.Name]
		switch {
		case !theyChanged || weChanged && ourText == theirText:
		case weChanged || theirText != "" && ourChange[field.Excludes] != "":
			clashes = append(clashes, field.Name)
		default:
			_ = field.set(&merged.Request, theirText) // The field has spelled it.
		}
	}
	return merged, clashes
}
