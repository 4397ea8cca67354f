<cases xmlns:t="urn:t">
  <case fact="an absolute query starts above the element" gives="!selectionFailure">
    <assign><copy><from variable="order"><query>/item[2]</query></from><to variable="log"/></copy></assign>
  </case>

  <case fact="in a dialect it may also start at the children" dialect="ode" gives="2">
    <assign><copy><from variable="order"><query>/item[2]</query></from><to variable="log"/></copy></assign>
  </case>

  <case fact="in a dialect it may also start at the message" dialect="ode" gives="1">
    <set to="$pair.order">$order</set>
    <assign>
      <copy>
        <from variable="pair" part="order"><query>/message/order/t:order/item[1]</query></from>
        <to variable="log"/>
      </copy>
    </assign>
  </case>

  <case fact="XPath 1.0 compares a boolean with whether a node exists, and 2.0 with its text" gives="true false true">
    <set to="$order/item[1]">'0'</set>
    <show>$order/item[1] = true()</show>
    <assign>
      <copy>
        <from expressionLanguage="urn:oasis:names:tc:wsbpel:2.0:sublang:xpath2.0">
          concat($log, ' ', $order/item[1] = true(), ' ', (true()) != ($order/item[1]))
        </from>
        <to variable="log"/>
      </copy>
    </assign>
  </case>

  <case fact="ODE takes a bare address as an endpoint" dialect="ode" gives="urn:there/tell(1) ">
    <assign><copy><from>'urn:there'</from><to partnerLink="partner"/></copy></assign>
    <invoke partnerLink="partner" operation="tell" inputVariable="in"/>
  </case>

  <case fact="Oracle's operations splice lists" dialect="oracle" invalid="" gives="7282 7282">
    <assign xmlns:x="http://schemas.oracle.com/bpel/extension">
      <x:append><x:from>$order/item[2]</x:from><x:to>$order</x:to></x:append>
      <x:insertBefore><x:from><x:literal><item xmlns="">7</item></x:literal></x:from><x:to>$order/item</x:to></x:insertBefore>
      <x:insertAfter><x:from><x:literal><item xmlns="">8</item></x:literal></x:from><x:to>$order/item[3]</x:to></x:insertAfter>
      <x:remove><x:target>$order/item[. = 1]</x:target></x:remove>
      <extensionAssignOperation>
        <x:copyList><x:from>$order/item</x:from><x:to>$other/item</x:to></x:copyList>
      </extensionAssignOperation>
    </assign>
    <show>concat($order, ' ', $other)</show>
  </case>
</cases>
