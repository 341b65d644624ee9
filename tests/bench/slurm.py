"""A large cluster: a stand-in scontrol prints generated text, which travels over real SSH."""

from measure import GPUFIND, LAB, address, finish, median, ssh_config, target, write

NODE = (
    "NodeName=n{0} Arch=x86_64 CoresPerSocket=32 CPUAlloc=16 CPUEfctv=64 CPUTot=64 CPULoad=9.00 "
    "Gres=gpu:a100:8(S:0-1) GresUsed=gpu:a100:2(IDX:0-1) NodeAddr=n{0} {1} RealMemory=512000 "
    "AllocMem=64000 State=MIXED Owner=N/A Partitions=all,p{2} BootTime=None {1} CfgTRES=cpu=64\n"
)
JOB = (
    "JobId={0} JobName=train UserId=user{1}({1}) GroupId=lab(1) {4} JobState={2} SubmitTime=1 {4} "
    "Partition=all NodeList=n{3} NumCPUs=8 TRES=cpu=8 Nodes=n{3} CPU_IDs=0-7 Mem=32000 "
    "GRES=gpu:a100:1(IDX:0) MinCPUsNode=8 {4} Power= TresPerNode=gres:gpu:1\n"
)


def read_cluster(nodes: int) -> float:
    jobs = 4 * nodes
    write("node", "".join(NODE.format(n, "Other=field " * 25, n % 20) for n in range(nodes)))
    write("job", "".join(
        JOB.format(n, n % 500, "RUNNING" if n < 2 * nodes else "PENDING", n % nodes,
                   "Other=field " * 30)
        for n in range(jobs)
    ))
    write("partition", f"PartitionName=all Nodes=n[0-{nodes - 1}] State=UP\n")
    write("reservation", "")
    config = write("cluster.conf", f"[slurm big]\nlogin = {address(1)}\n")
    result = median([GPUFIND, "-F", ssh_config("plain"), "-c", config], 3)
    assert f"{6 * nodes} of {8 * nodes} GPUs free" in result.output, result.output
    assert f" {2 * nodes}\n" in result.output
    megabytes = sum((LAB / name).stat().st_size for name in ("node", "job")) / 1e6
    print(f"  {nodes} nodes, {jobs} jobs, {megabytes:.0f} MB: {result.wall:.2f} s wall, "
          f"{result.cpu:.2f} s CPU")
    return result.cpu


scontrol = LAB / "bin/scontrol"
scontrol.write_text(f'#!/bin/sh\nfor last; do :; done\nexec cat "{LAB}/$last"\n')
scontrol.chmod(0o755)
small, large = read_cluster(500), read_cluster(5000)
scontrol.unlink()
target("CPU for each node, at 5,000 / at 500", large / small / 10, 1.5)
finish()
