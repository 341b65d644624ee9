# The dozen simulated hosts of `make demo`, the README's picture and the manual's examples.

demo_fleet() {
    local rtx='NVIDIA GeForce RTX 3090' a100='NVIDIA A100 80GB PCIe' titan='NVIDIA TITAN X'
    # No process has these ids, so the owners come from the paths. One real process is "mine".
    local alice=4194401:/home/alice/venv/bin/python bob=4194402:/home/bob/bin/train
    local carol=4194403:/home/carol/conda/bin/python
    lab_spawn sleep 86400
    local mine=$SPAWNED:python
    lab_gpus 1 "$rtx" 24576 idle idle idle idle
    lab_gpus 2 "$a100" 81920 "61200:98:$alice" "31800:74:$mine" idle idle
    lab_gpus 3 "$rtx" 24576 "22100:100:$bob" "22100:97:$bob" "21900:99:$bob" "9800:0:$carol" idle idle idle "412:0:4194404:/usr/lib/xorg/Xorg:G"
    lab_gpus 4 'NVIDIA H100 80GB HBM3' 81559 "78100:100:$alice" "78100:100:$alice" "78100:99:$alice" "78100:100:$alice"
    lab_gpus 5 "$a100" 81920 mig mig
    lab_gpus 6 'NVIDIA A40' 46068 idle error idle "30500:88:$carol"
    lab_hook 7 'exec sleep 60'
    lab_gpus 8 "$rtx" 24576 15200:64 idle
    lab_gpus 9 "$titan" 12288 "11000:91:$carol" "11000:93:$carol" idle idle
    lab_gpus 10 "$titan" 12288 "11500:100:$bob" "11500:100:$bob"
    lab_hook 11 'echo "Failed to initialize NVML: Driver/library version mismatch"; exit 18'
    lab_gpus 12 'Tesla T4' 15360 idle prohibited

    local number
    for number in {1..12}; do
        printf 'Host sim%02d\n    HostName %s\n' "$number" "$(lab_address "$number")"
    done >>"$LAB/aliases"
    cat "$LAB/aliases" "$LAB/defaults" >"$LAB/ssh_config"
    printf '%s\n' 'timeout = 2s' "claim-dir = $LAB/claims" '[high]' 'sim[01-08]' '[low]' 'sim[09-12]' >"$LAB/hosts.conf"
}
