# The guest's first process. /mnt has this folder, the images and a kubeconfig.
# A failure here ends the process, at which the kernel panics and QEMU exits.
set -eu
export PATH=/usr/local/bin:/usr/sbin:/usr/bin

mount -t cgroup2 none /sys/fs/cgroup
mount --make-rshared /
mkdir -p /var/lib/containerd
mount -t tmpfs images /var/lib/containerd
modprobe -a overlay br_netfilter veth virtio_net virtio_rng
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo "127.0.0.1 localhost" >/etc/hosts
: >/etc/resolv.conf

ip link set lo up
ip address add 192.0.2.15/24 dev eth0
ip link set eth0 up
ip route add default via 192.0.2.2
echo 1 >/proc/sys/net/ipv4/ip_forward
# One rule for all pods. The bridge plugin's ipMasq would run iptables a dozen times for each.
iptables -t nat -A POSTROUTING -s 10.88.0.0/16 -o eth0 -j MASQUERADE

# Emulated, Go's collector and its preemption by signals would starve the pods.
export GOGC=400 GODEBUG=asyncpreemptoff=1
containerd --config /mnt/containerd.toml &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
for image in /mnt/*.tar; do
  ctr --timeout 0 --namespace k8s.io images import "$image"
done

# The API server looks for the kubelet at the node's name, and QEMU listens for it on loopback.
kube-proxy --kubeconfig /mnt/kubeconfig --hostname-override localhost --conntrack-max-per-core 0 &
kubelet --kubeconfig /mnt/kubeconfig --hostname-override localhost --node-ip 192.0.2.15 --config /mnt/kubelet.yaml \
  --housekeeping-interval 1h
