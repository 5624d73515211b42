//! Sending flows from samplers to trainers.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};

use crate::abi::{Argument, Arguments, Handle, IntoValue, Pointer, Registry, Value, handles};
use crate::arrays::Ids;
use crate::flow::Flow;
use crate::graph::ReadOnly;
use crate::network::{Frame, Receiver, Sender};

pub(super) fn register(registry: &mut Registry) {
    registry
        .under("network.")
        .add("_CAPI_DGLSenderCreate", || Sender::new().map(|sender| Value::Pointer(handles::give(sender))))
        .add("_CAPI_DGLSenderAddReceiver", |sender: Handle<Sender>, address, id| {
            sender.add_receiver(id, address)
        })
        .add("_CAPI_DGLSenderConnect", |sender: Handle<Sender>| sender.connect())
        .add("_CAPI_SenderSendSubgraph", send_flow)
        .add("_CAPI_SenderSendEndSignal", |sender: Handle<Sender>, id| sender.send(id, &Frame::EndOfEpoch))
        .add("_CAPI_DGLFinalizeSender", |Pointer(sender)| handles::free::<Sender>(sender).map(drop))
        .add("_CAPI_DGLReceiverCreate", || {
            Receiver::new().map(|receiver| Value::Pointer(handles::give(receiver)))
        })
        .add("_CAPI_DGLReceiverWait", |receiver: Handle<Receiver>, address, senders| {
            receiver.wait(address, senders)
        })
        .add("_CAPI_ReceiverRecvSubgraph", receive)
        .add("_CAPI_DGLFinalizeReceiver", close_receiver);
}

/// A numeric address and a port. No name is looked up.
impl Argument for SocketAddr {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let text: String = arguments.take()?;
        let ip: IpAddr =
            text.parse().ok().with_context(|| format!("{text:?} is not a numeric IP address"))?;
        let port: i64 = arguments.take()?;
        let valid = u16::try_from(port).ok().filter(|&port| port > 0);
        Ok(Self::new(ip, valid.with_context(|| format!("the port is {port}; expected 1 to {}", u16::MAX))?))
    }
}

fn send_flow(sender: Handle<Sender>, receiver: i64, graph: ReadOnly, lists: [Ids; 4]) -> Result<()> {
    sender.send(receiver, &Frame::Flow(Flow::checked(graph.topology, lists.map(|list| list.to_vec()))?))
}

/// The front end tells a flow from the end of an epoch by the result's type.
fn receive(receiver: Handle<Receiver>) -> Result<Value> {
    match receiver.receive()? {
        Frame::Flow(flow) => vec![flow].into_value(),
        Frame::EndOfEpoch => Ok(Value::Integer(1)),
    }
}

fn close_receiver(Pointer(receiver): Pointer) -> Result<()> {
    handles::free::<Receiver>(receiver)?.inspect(|receiver| receiver.close());
    Ok(())
}
