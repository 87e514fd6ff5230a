package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// Serve answers requests until the context ends. It then lets calls finish, stops every child and writes
// the rest of the call log.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	idle := &idleCloser{Listener: listener, bodyPause: bodyPause}
	serving, served := context.WithCancel(context.WithoutCancel(ctx))
	defer served()
	go idle.run(serving)
	var background sync.WaitGroup
	background.Go(func() { s.sweep(ctx) })
	background.Go(func() { s.limiter.Tell(ctx) })
	background.Go(func() { s.work.Schedule(ctx) })
	background.Go(func() { s.traffic.Run(ctx, s.config.Logger) })
	background.Go(func() { s.warm(ctx) })
	s.compositions.Resume()
	web := &http.Server{
		Handler: s.echo, ConnState: idle.track, MaxHeaderBytes: 128 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(idle) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		s.draining.Store(true)
		s.config.Logger.Info("stopping", "delay", s.config.DrainDelay.String(), "timeout", s.config.DrainTimeout.String())
		web.SetKeepAlivesEnabled(false) // Clients connect anew, and so reach another replica.
		time.Sleep(s.config.DrainDelay)
	}
	stop()
	background.Wait()
	close(s.closing)
	s.outside.Close()
	s.dispatcher.Close()
	s.gate.Approvals.Close()
	s.compositions.Stop()
	deadline := time.Now().Add(s.config.DrainTimeout)
	drain := func(limit time.Duration) {
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		_ = web.Shutdown(patience)
		s.dispatcher.Wait(patience)
	}
	drain(s.config.DrainTimeout)
	s.catalog.Replicas.StopFollowing()
	s.compositions.Close(deadline)
	s.console.Wait()
	close(s.drained)
	s.servers.Close()
	drain(time.Second) // For the errors of the calls that were cut off.
	err = errors.Join(err, web.Close())
	idle.closeAll()
	s.gate.Log.Close()
	s.catalog.Replicas.Leave()
	s.webhook.Close()
	s.gate.Tracer.Close()
	s.egress.Close()
	return err
}

// sweep removes expired credentials until the context ends.
func (s *Server) sweep(ctx context.Context) {
	for {
		select {
		case <-time.After(time.Minute):
		case <-ctx.Done():
			return
		}
		if err := errors.Join(s.auth.Sweep(ctx), s.gate.Approvals.Sweep(ctx)); err != nil && ctx.Err() == nil {
			s.config.Logger.Error("expired credentials cannot be removed", "error", err)
		}
	}
}

// warmAfter lets the clients that have waited for a start go first.
const warmAfter = time.Second

// warm builds the stored sources' lists that no one has needed yet.
func (s *Server) warm(ctx context.Context) {
	select {
	case <-time.After(warmAfter):
	case <-ctx.Done():
		return
	}
	s.servers.Warm(ctx.Done())
	if err := s.integrations.Warm(ctx.Done()); err != nil {
		s.config.Logger.Error("a REST API is damaged", "error", err)
	}
}
