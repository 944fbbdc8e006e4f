package broker

import (
	"nbferry/app/internal/broker/cluster"
	"nbferry/app/internal/broker/machine"
	"nbferry/app/internal/broker/tracker"
)

// A sharedDialer has the way to the current job's agent. Where that takes a sign-in to the node, an editor's many
// connections and retries make one between them. Only the runner's goroutine changes it.
type sharedDialer struct{ tracker.Value[jobDialer] }

type jobDialer struct {
	*cluster.AgentDialer
	conn *cluster.Conn
	node machine.Node
}

func (s *sharedDialer) update(conn *cluster.Conn, node machine.Node) {
	switch now := s.Get(); {
	case now.conn == conn && now.node == node:
	case conn != nil && node.Certainty == machine.Confirmed:
		s.close()
		s.Set(jobDialer{conn.AgentDialer(node), conn, node})
	// A late heartbeat is no reason to cut off what is working.
	case now.conn != conn || now.node.Job != node.Job:
		s.close()
	}
}

// retry has it also try a way that has failed, which only the user may ask for.
func (s *sharedDialer) retry() {
	if now := s.Get(); now.AgentDialer != nil {
		now.Retry()
	}
}

func (s *sharedDialer) close() {
	if now := s.Get(); now.AgentDialer != nil {
		s.Set(jobDialer{})
		now.Close()
	}
}
