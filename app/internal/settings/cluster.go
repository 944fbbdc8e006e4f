package settings

import "nbferry/tunnel"

// A Cluster says where and how to sign in. Empty fields defer to ssh_config.
type Cluster struct {
	Name     string `json:"name"`
	Host     string `json:"host"`
	User     string `json:"user,omitempty"`
	Port     int    `json:"port,omitempty"`
	Identity string `json:"identity,omitempty"`
	Jump     string `json:"jump,omitempty"`
	// HostKey pins the login node's key by its SHA256: fingerprint.
	HostKey   string    `json:"host_key,omitempty"`
	Scheduler Scheduler `json:"scheduler,omitempty"`
	Route     Route     `json:"route,omitempty"`
}

// Scheduler names a cluster's scheduler. The empty value means Slurm.
type Scheduler string

// Slurm is the one scheduler that can be set.
const Slurm Scheduler = "slurm"

// Route is the way from the login node to Jupyter. The empty value means RouteAuto.
type Route string

// The routes to a compute node.
const (
	RouteAuto   Route = "auto"   // direct, then node; what worked is remembered
	RouteDirect Route = "direct" // from the login node to the node's port
	RouteNode   Route = "node"   // SSH on to the node, where Jupyter binds only loopback
)

// Target is the part of c that the SSH layer needs.
func (c Cluster) Target() tunnel.Target {
	return tunnel.Target{Host: c.Host, User: c.User, Port: c.Port, Identity: c.Identity, Jump: c.Jump, HostKey: c.HostKey}
}
