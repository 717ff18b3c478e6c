# The settings that every service of docker-compose.yml reads: recipes, models, limits. See docs/configuration.md.
log_level: info
