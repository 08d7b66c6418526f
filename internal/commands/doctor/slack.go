package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/prow-lookout/lookout/internal/base/config"
	"github.com/prow-lookout/lookout/internal/base/httpclient"
)

const (
	botTokenFix = "Set SLACK_BOT_TOKEN to the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page."
	appTokenFix = "Set SLACK_APP_TOKEN to an App-Level Token (xapp-…) with connections:write, " +
		"from the app's Basic Information page."
)

// slackTokens checks the secrets without the network. It returns the tokens that are well-formed, and whether to go on.
func (c *checker) slackTokens() (bot, app string, proceed bool) {
	bot, botOK := c.secret("SLACK_BOT_TOKEN")
	app, appOK := c.secret("SLACK_APP_TOKEN")
	signing, signingOK := c.secret("SLACK_SIGNING_SECRET")
	switch {
	case !botOK || !appOK || !signingOK:
		return "", "", false
	case bot+app+signing == "" && len(c.channels()) == 0:
		c.skip("Slack", "not configured")
		return "", "", false
	case bot == "":
		c.fail("SLACK_BOT_TOKEN", "not set", botTokenFix)
		return "", "", false
	case !strings.HasPrefix(bot, "xoxb-"):
		c.fail("SLACK_BOT_TOKEN", "not a bot's token", botTokenFix)
		return "", "", false
	case app != "" && !strings.HasPrefix(app, "xapp-"):
		c.fail("SLACK_APP_TOKEN", "not an app-level token", appTokenFix)
		app = ""
	case app == "" && signing == "":
		c.warn("Slack events", "the bot can post, but will hear no mention, command or button",
			"Set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for the Events API.")
	case app == "":
		c.pass("Slack events", "SLACK_SIGNING_SECRET is set; only a request from Slack can prove it right")
	}
	return bot, app, true
}

func (c *checker) slack(ctx context.Context) {
	bot, app, proceed := c.slackTokens()
	if !proceed || !c.online("Slack") {
		return
	}
	client := slack.New(bot,
		slack.OptionAppLevelToken(app),
		slack.OptionAPIURL(c.cfg.Slack.API()),
		slack.OptionHTTPClient(httpclient.New("slack")))
	self, err := client.AuthTestContext(ctx)
	if err != nil {
		c.fail("SLACK_BOT_TOKEN", err.Error(), slackFix(err, botTokenFix))
		return
	}
	c.pass("SLACK_BOT_TOKEN", fmt.Sprintf("signed in to %s as %s", self.Team, self.User))
	c.scopes(self.Header.Get("X-OAuth-Scopes"))
	if app != "" {
		if _, _, err := client.StartSocketModeContext(ctx); err != nil { // asks for an address, and does not connect
			c.fail("SLACK_APP_TOKEN", err.Error(), slackFix(err, appTokenFix))
		} else {
			c.pass("SLACK_APP_TOKEN", "can open Socket Mode")
		}
	}
	for _, id := range c.channels() {
		c.channel(ctx, client, id, self.User)
	}
}

// channels returns the configured channels that the bot reads or writes.
func (c *checker) channels() []string {
	ids := append(slices.Clone(c.cfg.Slack.Watch), c.cfg.Slack.Alerts)
	for _, r := range c.cfg.Prow.Routes {
		ids = append(ids, r.Channel)
	}
	for _, r := range c.cfg.Releases.Watch {
		ids = append(ids, r.Channel)
	}
	for _, d := range c.cfg.Digests {
		ids = append(ids, d.Channel)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

func (c *checker) scopes(header string) {
	const fix = "Add them on the app's OAuth & Permissions page, then reinstall the app."
	granted := splitScopes(header)
	isGranted := func(scope string) bool { return slices.Contains(granted, scope) }
	missing := slices.DeleteFunc(config.SlackScopes(), isGranted)
	switch {
	case len(granted) == 0:
		c.skip("Slack scopes", "Slack did not list them")
	case slices.ContainsFunc(missing, func(scope string) bool { return !strings.HasPrefix(scope, "mpim:") }):
		c.fail("Slack scopes", "missing "+strings.Join(missing, ", "), fix)
	case len(missing) > 0:
		c.warn("Slack scopes", "missing "+strings.Join(missing, ", ")+", for direct messages among several people", fix)
	default:
		c.pass("Slack scopes", "all granted")
	}
}

// splitScopes splits an X-OAuth-Scopes header.
func splitScopes(header string) []string {
	return strings.FieldsFunc(header, func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *checker) channel(ctx context.Context, client *slack.Client, id, bot string) {
	subject := "channel " + id
	invite := "In the channel, type /invite @" + bot + "."
	switch info, err := client.GetConversationInfoContext(ctx, &slack.GetConversationInfoInput{ChannelID: id}); {
	case err != nil && err.Error() == "missing_scope":
		c.skip(subject, "cannot be checked without the missing scopes")
	case err != nil:
		fix := "Check the id. A private channel is not found until the bot is in it. " + invite
		c.fail(subject, err.Error(), slackFix(err, fix))
	case info.IsArchived:
		c.fail(subject, "archived", "Unarchive it, or name another channel.")
	case !info.IsMember && !info.IsIM:
		c.fail(subject, "the bot is not in it", invite)
	default:
		c.pass(subject, "the bot is in it")
	}
}

// slackFix returns fix if err is Slack's own refusal, and otherwise networkFix.
func slackFix(err error, fix string) string {
	if errors.As(err, new(slack.SlackErrorResponse)) {
		return fix
	}
	return networkFix
}
