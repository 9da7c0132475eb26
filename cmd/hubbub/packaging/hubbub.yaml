# Every setting is in /usr/share/doc/hubbub/configuration.md. After a change:
#   sudo hubbub config check /etc/hubbub/hubbub.yaml && sudo systemctl restart hubbub

# The service can write nowhere else, unless `systemctl edit hubbub` adds ReadWritePaths.
data: /var/lib/hubbub

# As installed, the hub is open to every program on this machine and to nothing else.
# To serve the network, give it a credential, such as from `openssl rand -hex 32`, and a certificate.
#admin-token: ""
#https: :8443
#mqtts: :8883
#tls-cert: /etc/hubbub/fullchain.pem
#tls-key: /etc/hubbub/privkey.pem

#max-store: 10GiB
#history: 24h

#queues:
#  readings:
#    topics: [site/+/temp]
