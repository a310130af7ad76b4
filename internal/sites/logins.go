package sites

import (
	"context"
	"slices"

	"lempctl/internal/fault"
	"lempctl/internal/provision"
	"lempctl/internal/state"
	"lempctl/vhost"
)

const ftpUserKey = "ftp-user"

// ftpUsers returns the logins that the request names, once its changes are known to be valid.
func (r Request) ftpUsers() []string {
	site, _ := vhost.NewSite(r.Domain).With(vhost.Changes{Set: map[string][]string{ftpUserKey: r.Changes.Set[ftpUserKey]}})
	return site.FTPUsers
}

func (r Request) setPasswords(desired state.State) {
	for _, user := range r.ftpUsers() {
		if r.FTPPassword != "" && desired.Logins[user].Password != r.FTPPassword {
			desired.Logins[user] = state.Login{Password: r.FTPPassword}
		}
	}
}

// FindLogin returns the site that has the login, or nil if none has. If a domain is given, it must be that site.
func FindLogin(in state.State, typed vhost.Domain, user string) (*state.Site, error) {
	var named *state.Site
	if typed != "" {
		var err error
		if named, err = Find(in, typed); err != nil {
			return nil, err
		}
	}
	for i, site := range in.Sites {
		if !slices.Contains(site.FTPUsers, user) {
			continue
		}
		if named != nil && named.Domain != site.Domain {
			return nil, fault.Input("the FTP login %s belongs to the site %s", user, site.Domain).Hint("list the logins with: lempctl ftp list")
		}
		return &in.Sites[i], nil
	}
	return nil, nil
}

// AddLogin creates a login. One that exists must have the given password already.
func AddLogin(ctx context.Context, s *provision.Session, typed vhost.Domain, user, password string) (vhost.Domain, error) {
	site, err := FindLogin(s.Desired, typed, user)
	if err != nil {
		return "", err
	}
	if site != nil && password != "" && password != s.Desired.Logins[user].Password {
		return "", fault.Input("the FTP login %s exists with another password", user).Hint("change it with: lempctl ftp passwd %s %s", site.Domain, user)
	}
	return Edit(ctx, s, Request{Domain: typed, Changes: vhost.Changes{Set: map[string][]string{ftpUserKey: {user}}}, FTPPassword: password})
}

// SetPassword gives a login the password, or a newly generated one, and ends its sessions.
func SetPassword(ctx context.Context, s *provision.Session, typed vhost.Domain, user, password string) (vhost.Domain, error) {
	site, err := FindLogin(s.Desired, typed, user)
	if err != nil {
		return "", err
	}
	if site == nil {
		return "", fault.Input("there is no FTP login %s", user).Hint("list the logins with: lempctl ftp list")
	}
	if s.Desired.Logins[user].Password != password {
		s.Desired.Logins[user] = state.Login{Password: password}
	}
	return site.Domain, s.Commit(ctx)
}

// DeleteLogin revokes a login, if it exists, and ends its sessions.
func DeleteLogin(ctx context.Context, s *provision.Session, typed vhost.Domain, user string) error {
	site, err := FindLogin(s.Desired, typed, user)
	if err != nil {
		return err
	}
	if site != nil {
		site.FTPUsers = slices.DeleteFunc(slices.Clone(site.FTPUsers), func(name string) bool { return name == user })
	}
	return s.Commit(ctx)
}
