//! Which addresses are on the public internet, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const SPECIAL_V4: [([u8; 4], u32); 16] = [
    ([0, 0, 0, 0], 8),        // this network
    ([10, 0, 0, 0], 8),       // private
    ([100, 64, 0, 0], 10),    // carrier-grade NAT
    ([127, 0, 0, 0], 8),      // loopback
    ([168, 63, 129, 16], 32), // in no registry, but Azure's host agent answers there
    ([169, 254, 0, 0], 16),   // link-local
    ([172, 16, 0, 0], 12),    // private
    ([192, 0, 0, 0], 24),     // protocol assignments
    ([192, 0, 2, 0], 24),     // documentation
    ([192, 88, 99, 0], 24),   // 6to4 relays
    ([192, 168, 0, 0], 16),   // private
    ([198, 18, 0, 0], 15),    // benchmarking
    ([198, 51, 100, 0], 24),  // documentation
    ([203, 0, 113, 0], 24),   // documentation
    ([224, 0, 0, 0], 4),      // multicast
    ([240, 0, 0, 0], 4),      // reserved, and broadcast
];

/// Global unicast: not loopback, link-local, unique-local, multicast or IPv4-mapped addresses.
const GLOBAL_V6: ([u16; 2], u32) = ([0x2000, 0], 3);

const SPECIAL_V6: [([u16; 2], u32); 4] = [
    ([0x2001, 0], 23),     // protocol assignments, Teredo among them
    ([0x2001, 0xdb8], 32), // documentation
    ([0x2002, 0], 16),     // 6to4
    ([0x3fff, 0], 20),     // documentation
];

pub(super) fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|&(base, bits)| {
            (address.to_bits() ^ u32::from_be_bytes(base)).leading_zeros() >= bits
        }),
        IpAddr::V6(address) => {
            let is_in = |([first, second], bits): ([u16; 2], u32)| {
                let base = Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0);
                (address.to_bits() ^ base.to_bits()).leading_zeros() >= bits
            };
            let [.., a, b, c, d] = address.octets();
            match address.segments() {
                // An IPv6-only network reaches IPv4 through NAT64, so the address inside decides.
                [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public(Ipv4Addr::new(a, b, c, d).into()),
                // ISATAP tunnels to the address inside, under any prefix.
                [.., 0 | 0x200, 0x5efe, _, _] => false,
                _ => is_in(GLOBAL_V6) && !SPECIAL_V6.into_iter().any(is_in),
            }
        }
    }
}

#[test]
fn special_ranges_end_where_the_registries_say() {
    let special = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 \
        127.0.0.1 127.255.255.255 168.63.129.16 169.254.0.0 169.254.255.255 172.16.0.0 \
        172.31.255.255 192.0.0.0 192.0.0.255 192.0.2.1 192.88.99.1 192.168.0.0 192.168.255.255 \
        198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.0 239.255.255.255 240.0.0.0 \
        255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:11.0.0.1 ::ffff:0:10.0.0.1 \
        64:ff9b::10.0.0.1 64:ff9b::127.0.0.1 64:ff9b:1::11.0.0.1 100::1 1fff:ffff:: 2001::1 \
        2001:1ff:ffff:: 2001:db8::1 2002:a00:1:: 2002:b00:1:: 2600::5efe:10.0.0.1 3fff:fff:: \
        4000:: 5f00::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1";
    let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 \
        128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 \
        192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 64:ff9b::11.0.0.1 2001:200:: \
        2001:db9:: 2003:: 2600::1 3fff:1000::";
    for (list, expected) in [(special, false), (public, true)] {
        for address in list.split(' ') {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}
