- id: tiebreak
  name: tiebreak check
  description: Fails on CSS ties and dead declarations that have not been accepted
  entry: tiebreak check
  language: python
  pass_filenames: false # an edit to one file can bring a finding in another
  files: (?i)\.(css|html?|jinja2?|j2|php|erb|[cm]?[jt]sx?|vue|svelte|toml)$
