package settings

import "nbferry/tunnel"

// HostAliases lists the names in the user's ssh_config that can be a cluster's Host.
func HostAliases(env tunnel.Env) []string { return tunnel.Aliases(env) }
